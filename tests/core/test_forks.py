"""Workers that are copies of a command's process."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rbridge.cli import main
from rbridge.forks import may_fork

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

PRELUDE = """
import os, signal, time
from rbridge.forks import allow_forks, may_fork
from rbridge.parallel import run_jobs
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
allow_forks()
"""
COUNTING_FORKS = """
import os, sys
from rbridge.cli import main
forks = []
os.register_at_fork(after_in_parent=lambda: forks.append(1))
main()
print(len(forks))
"""


def start(script, *words, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", script, *words], **pipes, **options)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def test_results_come_in_order_from_other_processes_which_do_not_fork():
    script = f"""{PRELUDE}
parent = os.getpid()
print(*run_jobs(lambda k: (k, os.getpid() == parent, may_fork()), range(3), 2, "forks"))
"""
    printed = start(script).communicate(timeout=60)
    assert printed == ("(0, False, False) (1, False, False) (2, False, False)\n", "")


@pytest.mark.parametrize(
    ("job", "error"), [("1 / k", "ZeroDivisionError"), ("os._exit(1)", "BrokenProcessPool")]
)
def test_a_failed_job_or_a_dead_worker_is_an_error(job, error):
    script = f'{PRELUDE}print(*run_jobs(lambda k: {job}, range(3), 2, "forks"))'
    assert error in start(script).communicate(timeout=60)[1]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_the_command(ending):
    script = f"""{PRELUDE}
def job(_):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(600)
list(run_jobs(job, range(4), 2, "forks"))
"""
    with start(script) as process:
        workers = [int(process.stdout.readline()) for _ in range(2)]
        try:
            process.send_signal(ending)
            process.communicate(timeout=60)  # which waits until they have closed its pipes
            time.sleep(0.5)
            assert not any(map(is_running, workers))
        finally:
            for pid in filter(is_running, workers):
                os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize(
    "command",
    [
        "compare --k 3 --folds 3",
        "compare --k 3 --folds 3 --splits 2 --models lasso,group-lasso",
        "fit --folds 3 --outer-folds 3 --pairs 10",
    ],
)
def test_a_command_prints_the_same_from_forks(tmp_path, capsys, command):
    X = np.random.default_rng(0).normal(size=(40, 30))
    table = pd.DataFrame(X).add_prefix("g").assign(y=X[:, :3].sum(axis=1) + np.cos(range(40)))
    table.to_csv(tmp_path / "a.csv", index=False)
    name, *options = command.split()
    words = [name, str(tmp_path / "a.csv"), "--response", "y", *options]
    assert main([*words, "--jobs", "1"]) == 0
    assert not may_fork()  # this process is not the command's own
    *shared, forks = start(COUNTING_FORKS, *words, "--jobs", "2").communicate()[0].splitlines()
    assert shared == capsys.readouterr().out.splitlines()
    assert int(forks) >= 2
