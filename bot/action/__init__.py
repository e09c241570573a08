"""The GitHub Action: the App's visit, made by two jobs of a workflow with no server and no database.

Each job makes the whole visit by itself. `running` carries out the jobs that it calls for and writes nothing;
`posting` looks their results up in the first job's file, and writes.
"""
