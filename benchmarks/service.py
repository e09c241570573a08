"""The App under faults and under load, against the emulated GitHub on loopback.

    python benchmarks/service.py [chaos] [latency] [memory] [--postgresql]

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

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.databases import running_postgres
from tests.support.github import OpenedIssue
from tests.support.github_proxy import Fault, Hook
from tests.support.github_site import Site, bug_report, eventually, run_site

DELIVERIES, REPEATS, KILLS, FAILING_SHARE = 1000, 200, 5, 0.1
PER_SECOND = 20
MOST_P99_MS, MOST_COMMENT_SECONDS, MOST_MEMORY_GROWTH = 100, 2, 1.1
PATIENCE_SECONDS = 1200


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
    parts = {part.__name__: part for part in (chaos, latency, memory)}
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
