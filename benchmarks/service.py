"""The App under faults and under load, against the emulated GitHub on loopback.

    python benchmarks/service.py [chaos] [machine] [fairness] [latency] [memory] [--postgresql]

The exit status is 0 where every target holds. Timings need a quiet machine: the emulator, the proxy and the sender
share it with the server. It needs what the tests need.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from bot.database.tables import run_jobs
from bot.run_queue.job_table import PENDING
from bot.run_queue.tokens import create_token
from tests.support.databases import running_postgres
from tests.support.fragile_runner import fragile_runner
from tests.support.github import OpenedIssue, Repo
from tests.support.github_proxy import Fault, Hook
from tests.support.github_site import Backstage, Site, bug_report, eventually, run_site
from tests.support.project import RAISES, WORKS, report
from tests.support.wheel_index import TOKEN, serve_wheels

DELIVERIES, REPEATS, KILLS, FAILING_SHARE = 1000, 200, 5, 0.1
PER_SECOND = 20
MOST_P99_MS, MOST_COMMENT_SECONDS, MOST_MEMORY_GROWTH = 100, 2, 1.1
PATIENCE_SECONDS = 1200
BATCH, FAULT_SECONDS = 6, 15
OUTAGES = (
    lambda path: (503, b""),
    lambda path: (200, b"<h1>Back soon</h1>") if "widget" in path else (404, b""),
    lambda path: path.endswith(".whl") and (503, b""),
)
BURST, BURSTS = 200, 3


@contextmanager
def fresh_site(postgresql: bool, **settings: object) -> Iterator[Site]:
    with ExitStack() as stack:
        if postgresql:
            settings["database_url"] = f"postgresql://triage@/postgres?host={stack.enter_context(running_postgres())}"
        site = stack.enter_context(run_site(stack.enter_context(tempfile.TemporaryDirectory())))
        site.add_server(**settings).start()
        yield site


def write_issues(site: Site, count: int) -> tuple[list[OpenedIssue], list[Hook]]:
    """Issues that were opened and then edited, and their webhooks, not yet delivered."""
    repos = [site.emulator.create_repo(owner) for owner in ("acme", "globex") for _ in range(5)]
    with site.holding() as hooks:
        issues = [repos[n % len(repos)].open_issue("Addition fails", bug_report(), "stranger") for n in range(count)]
        for issue in issues:
            issue.edit(body=bug_report(size=5))
    return issues, hooks


def drain(site: Site) -> None:
    eventually(lambda: site.server.metric("issues_due") == 0, PATIENCE_SECONDS, pause=0.5)
    site.settle()


def chaos(postgresql: bool) -> bool:
    chance, faults = random.Random(0), Counter[str]()

    def sometimes(method: str, path: str) -> Fault | None:
        if chance.random() >= FAILING_SHARE:
            return None
        # Status 0 is a connection that drops. Half of the failed writes were carried out all the same.
        fault = Fault(method, path, chance.choice([500, 502, 503, 0]), carried_out=chance.random() < 0.5)
        faults["carried out" if fault.carried_out and method != "GET" else "other"] += 1
        return fault

    with fresh_site(postgresql, sweep_minutes=0.5) as site, ThreadPoolExecutor(1) as restarts:
        issues, hooks = write_issues(site, (DELIVERIES - REPEATS) // 2)
        deliveries = hooks + chance.sample(hooks, REPEATS)
        chance.shuffle(deliveries)
        site.proxy.chance_fault, started, unanswered = sometimes, time.monotonic(), 0
        stretch, restart = DELIVERIES // (KILLS + 1), None
        for count, hook in enumerate(deliveries, 1):
            unanswered += site.proxy.deliver(hook) != 202
            time.sleep(1 / PER_SECOND)
            if count % stretch == 0 and count <= KILLS * stretch:
                site.server.kill()
                restart = restarts.submit(site.server.start)
            elif restart and count % stretch == stretch // 4:
                restart.result()

        def all_answered() -> bool:
            answered = {entry["guid"] for entry, _ in site.proxy.attempts if entry["status_code"] == 202}
            return all(hook.guid in answered for hook in hooks)

        eventually(all_answered, PATIENCE_SECONDS, pause=0.5)
        drain(site)
        seconds, calls = time.monotonic() - started, len(site.proxy.requests)
        comments = [issue.comments() for issue in issues]
        single = sum(len(found) == 1 for found in comments)
        current = sum(bool(found) and "jnp.ones(5)" in found[0]["body"] for found in comments)
        labelled = sum(issue.labels() == {"triage: shape-mismatch"} for issue in issues)
        doubles = sum(method == "DELETE" and "/comments/" in path for method, path in site.proxy.requests)
    print(f"chaos: {len(deliveries)} deliveries, {REPEATS} of them repeats, {KILLS} kills, {seconds:.0f} s")
    print(f"  {unanswered} deliveries found the server down")
    print(
        f"  {faults.total()} of {calls} API calls failed; {faults['carried out']} of those were writes that took effect"
    )
    print(f"  of {len(issues)} issues: {single} with exactly one comment, {current} up to date, {labelled} labelled")
    print(f"  second comments that had to be deleted: {doubles}")
    return single == current == labelled == len(issues)


def machine(postgresql: bool) -> bool:
    """One runner meets each fault with a batch of issues waiting. Odd releases are right, and the last one is odd."""
    with ExitStack() as stack:
        site, index = stack.enter_context(fresh_site(postgresql)), stack.enter_context(serve_wheels())
        for minor in range(2 * BATCH * 4):
            index.add("widget", f"1.{minor}", f"{2020 + minor // 12}-{minor % 12 + 1:02}-01", submodules=_parts(minor))
        repo, backstage = site.emulator.create_repo(), Backstage(site.server)
        repo.add_file(".github/triage.yml", "project: {package: widget, source: false}")
        token, said = create_token(backstage.engine, "fragile"), stack.enter_context(site.recording_comments())
        runner = stack.enter_context(fragile_runner(site.folder, site.server.url, token, index.url))
        truth: list[tuple[OpenedIssue, str]] = []

        def open_batch(first_release: int) -> None:
            for count in range(BATCH):
                part, label = ("mended", "fixed in latest") if count % 2 else ("broken", "reproduced")
                body = report(f"from widget import {part}\n{part}.work()", version=f"1.{2 * (first_release + count)}")
                truth.append((repo.open_issue("It goes wrong", body), f"triage: {label}"))
                truth[-1][0].say("/triage run")

        def finish() -> None:
            site.settle()
            while eventually(lambda: not backstage.rows(run_jobs, PENDING), PATIENCE_SECONDS, pause=0.5):
                site.settle()
                if not backstage.rows(run_jobs, PENDING):
                    return

        open_batch(0)
        eventually(lambda: runner.has_logged("Finished as"))
        runner.fill_disk()
        time.sleep(FAULT_SECONDS)
        runner.free_disk()
        finish()
        for batch, outage in enumerate(OUTAGES, 1):
            index.outage = outage
            open_batch(batch * BATCH)
            time.sleep(FAULT_SECONDS)
            index.outage = lambda path: None
            finish()
        deleted = runner.delete_cached("mended.py") + runner.delete_cached("pyvenv.cfg")
        open_batch(0)
        finish()
        right = sum(len(issue.comments()) == 1 and issue.labels() == {label} for issue, label in truth)
        handed_back, rebuilt = runner.has_logged("cannot do the job"), runner.has_logged("is damaged")
        private = [str(site.folder), urlsplit(index.url).netloc, TOKEN, "No space", "503", "uv failed", "index"]
    leaks = [text for text in said if any(word in text for word in private)]
    print(
        f"machine: a full disk and {len(OUTAGES)} kinds of outage for {FAULT_SECONDS} s each, {deleted} files deleted"
    )
    print(f"  {handed_back} times a job went back, and {rebuilt} environments were built again")
    print(f"  of {len(truth)} issues, {right} have their true verdict in one comment")
    print(f"  of {len(said)} texts that comments ever had, {len(leaks)} hold an operator's path, host or error")
    return right == len(truth) and not leaks and handed_back > len(OUTAGES) and rebuilt > 0


def _parts(minor: int) -> dict[str, str]:
    return {"broken": RAISES, "mended": WORKS if minor % 2 else RAISES}


def fairness(postgresql: bool) -> bool:
    held = True
    for name, interval in (("paced, as by default", None), ("unpaced", 0)):
        with fresh_site(postgresql, write_interval_seconds=interval) as site:
            busy, other = site.emulator.create_repo("acme"), site.emulator.create_repo("globex")

            def first_comment(other: Repo = other) -> float:
                started = time.monotonic()
                eventually(other.open_issue("Addition fails", bug_report(), "stranger").comments, pause=0.02)
                return time.monotonic() - started

            # Three seconds apart, its own writes never hold it up.
            idle = statistics.median((time.sleep(3), first_comment())[1] for _ in range(5))
            behind, waiting = [], []
            for _ in range(BURSTS):
                with site.holding() as hooks:
                    for _ in range(BURST):
                        busy.open_issue("Addition fails", bug_report(), "stranger")
                for hook in hooks:
                    site.proxy.deliver(hook)
                waiting.append(site.server.metric("issues_due"))
                behind.append(first_comment())
        print(f"fairness, {name}: a second installation's first comment takes {idle:.2f} s when idle")
        print(
            f"  behind a burst of {BURST}: at worst {max(behind):.2f} s in {BURSTS} tries, target {2 * idle + 1:.2f} s"
        )
        print(f"  at least {min(waiting):.0f} of the burst's issues were still waiting")
        held &= max(behind) <= 2 * idle + 1
    return held


def latency(postgresql: bool) -> bool:
    with fresh_site(postgresql) as site:
        repo, waits = site.emulator.create_repo(), []
        for _ in range(20):
            time.sleep(1)
            started = time.monotonic()
            eventually(repo.open_issue("Addition fails", bug_report()).comments, pause=0.02)
            waits.append(time.monotonic() - started)
        _, hooks = write_issues(site, DELIVERIES // 2)
        answers = []
        for hook in hooks:
            started = time.monotonic()
            if hook.send(site.server.url) != 202:
                raise SystemExit("A delivery was refused.")
            answers.append(1000 * (time.monotonic() - started))
            time.sleep(max(0, 1 / PER_SECOND - answers[-1] / 1000))
        drain(site)
    p99 = statistics.quantiles(answers, n=100)[98]
    print(f"latency: {len(answers)} deliveries at {PER_SECOND} a second, while the server works on their issues")
    print(f"  webhook: median {statistics.median(answers):.0f} ms, p99 {p99:.0f} ms, worst {max(answers):.0f} ms")
    print(
        f"  idle, issue to comment: median {statistics.median(waits):.2f} s, worst of {len(waits)} {max(waits):.2f} s"
    )
    return p99 < MOST_P99_MS and max(waits) < MOST_COMMENT_SECONDS


def memory(postgresql: bool) -> bool:
    with fresh_site(postgresql) as site:
        _, hooks = write_issues(site, 250)
        process, megabytes = psutil.Process(site.server.process.pid), {}
        for count in range(1, 10 * DELIVERIES + 1):
            hook = hooks[count % len(hooks)]
            if Hook(hook.event, hook.payload).send(site.server.url) != 202:
                raise SystemExit("A delivery was refused.")
            if count % len(hooks) == 0:
                drain(site)
                site.proxy.expire_tokens()  # The emulator allows each token 5,000 requests.
                megabytes[count] = process.memory_info().rss / 2**20
    first, last = megabytes[DELIVERIES], megabytes[10 * DELIVERIES]
    print(f"memory: {first:.0f} MB after 1,000 deliveries, {last:.0f} MB after 10,000: {last / first:.2f} times")
    return last / first < MOST_MEMORY_GROWTH


def main() -> int:
    parts = {part.__name__: part for part in (chaos, machine, fairness, latency, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--postgresql", action="store_true", help="use a new PostgreSQL cluster in place of SQLite")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    held = [parts[name](arguments.postgresql) for name in arguments.parts or parts]
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
