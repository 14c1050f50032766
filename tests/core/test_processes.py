"""What shows only in a new process: the compile cache, interrupts, and what gets imported."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import rbridge_native
from core_data import short_path, simulate

import rbridge as rb

NATIVE = Path(rbridge_native.__file__).parent
DATA = """
import sys, numpy as np, rbridge as rb
X = np.random.default_rng(0).normal(size=(30, 8))
"""
FIT = DATA + "print(rb.fit_path(X, X[:, 0], 'lasso').coef[-1, 0])\n"
OTHER_FITS = """
X.setflags(write=False)
classes = X[:, 0] > 2 * np.sin(np.arange(30))
for penalty in ("group-lasso", "sparse-group-lasso", "composite-mcp"):
    rb.fit_path(X, classes, penalty, family="binomial", groups=[0, 1] * 4)
rb.fit_path(X.astype(np.float32, order="F"), X[:, 0], "lasso")
rb.fit_path(X[:, :1], X[:, 0], "lasso")
"""
TOY = "from toy.outer import outer; print(outer(1))"


def start(script, **environment):
    inherited = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    return subprocess.Popen(
        [sys.executable, "-c", script],
        env=inherited | {key: str(value) for key, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    """Return what the process printed, and whether it compiled."""
    printed, errors = process.communicate(timeout=600)
    assert process.returncode == 0, errors
    return printed.strip(), "compiling kernels" in errors


def forbid_caching_in(package):
    """Permissions do not bind root, but a file in the cache folder's place stops anyone."""
    for source in package.rglob("__init__.py"):
        (source.parent / "__pycache__").touch()


def at_home(home):
    return {"HOME": home, "XDG_CACHE_HOME": home / "cache"}


def test_the_first_fit_compiles_all_that_other_small_fits_need():
    short_path(*simulate(), "lasso")  # compiled here, if need be
    count = "from rbridge_native.engine import driver, moments\n"
    count += "print(len(driver.follow_path.signatures), len(moments._accumulate.signatures))\n"
    printed, compiled = finish(start(FIT + OTHER_FITS + count))
    coefficient, signatures = printed.splitlines()
    assert float(coefficient) == pytest.approx(1, abs=1e-3)
    assert (signatures, compiled) == ("1 1", False)


@pytest.fixture
def toy(tmp_path):
    """A package under the real compile policy, with kernels that compile in a moment."""
    package = tmp_path / "toy"
    package.mkdir()
    (package / "__init__.py").touch()
    shutil.copytree(
        NATIVE / "machine", package / "machine", ignore=shutil.ignore_patterns("__pycache__")
    )
    header = "from .machine import entry, kernel\n"
    (package / "inner.py").write_text(header + "@kernel\ndef inner(x): return x + 1")
    outer = "from .inner import inner\n@entry\ndef outer(x): return inner(x)"
    (package / "outer.py").write_text(header + outer)
    return package


def test_two_processes_compile_at_once_in_a_read_only_install_and_a_third_need_not(toy):
    forbid_caching_in(toy)
    environment = {"PYTHONPATH": toy.parent} | at_home(toy.parent)
    first, second = map(finish, [start(TOY, **environment) for _ in range(2)])
    assert first[0] == second[0] == "2"
    assert first[1] or second[1]
    assert finish(start(TOY, **environment)) == ("2", False)


def test_an_edited_kernel_never_runs_stale(toy):
    assert finish(start(TOY, PYTHONPATH=toy.parent)) == ("2", True)
    assert finish(start(TOY, PYTHONPATH=toy.parent)) == ("2", False)
    inner = toy / "inner.py"
    inner.write_text(inner.read_text().replace("x + 1", "x + 10"))
    assert finish(start(TOY, PYTHONPATH=toy.parent)) == ("11", True)


def test_kernels_run_where_no_folder_is_writable_and_the_message_says_so(toy):
    forbid_caching_in(toy)
    printed, errors = start(TOY, PYTHONPATH=toy.parent, **at_home(toy / "inner.py")).communicate()
    assert printed == "2\n"
    assert "the next process will compile them again" in errors


def test_a_damaged_cache_file_is_replaced(toy):
    finish(start(TOY, PYTHONPATH=toy.parent))
    (file,) = toy.rglob("*.kernel")
    file.write_bytes(file.read_bytes()[:1000])
    assert finish(start(TOY, PYTHONPATH=toy.parent)) == ("2", True)
    assert finish(start(TOY, PYTHONPATH=toy.parent)) == ("2", False)


@pytest.mark.skipif(sys.platform == "win32", reason="sets a POSIX limit")
def test_a_full_disk_costs_only_the_cache(toy, tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
    environment = {"PYTHONPATH": toy.parent, "PYTHONDONTWRITEBYTECODE": 1} | at_home(tmp_path)
    assert finish(start(limit + TOY, **environment)) == ("2", True)
    assert not [file for file in (toy / "__pycache__").iterdir() if file.suffix != ".pyc"]


def test_a_warm_install_can_be_moved_and_needs_no_home(toy, tmp_path):
    finish(start(TOY, PYTHONPATH=toy.parent))
    moved = shutil.copytree(toy, tmp_path / "image" / "toy", copy_function=shutil.copyfile)
    assert finish(start(TOY, PYTHONPATH=moved.parent, **at_home(toy / "inner.py"))) == ("2", False)


def test_each_kind_of_cpu_has_its_own_file(toy):
    generic = {"PYTHONPATH": toy.parent, "NUMBA_CPU_NAME": "generic"}
    assert finish(start(TOY, PYTHONPATH=toy.parent)) == ("2", True)
    assert finish(start(TOY, **generic)) == ("2", True)
    assert len(list(toy.rglob("*.kernel"))) == 2


def test_warming_up_reaches_every_entry():
    script = """
import sys, numba.extending, rbridge_native.__main__ as warm
warm.compile_all()
for name, module in list(sys.modules.items()):
    for key, value in vars(module).items() if name.startswith("rbridge_native") else ():
        if numba.extending.is_jitted(value) and value.targetoptions.get("nogil"):
            print(key, len(value.signatures))
"""
    counts = dict(line.split() for line in finish(start(script))[0].splitlines())
    assert "follow_path" in counts
    assert "0" not in counts.values()


def test_kernels_can_be_stepped_through_in_python():
    script = f"""{DATA}
path = rb.fit_path(X, X[:, 0], "sparse-group-lasso", groups=[0, 1] * 4, n_lambdas=3)
print(path.coef.round(3) + 0)
print(rb.KMeansGroups(3).fit(X).labels_, rb.HierarchicalGroups(3).fit(X).labels_)
"""
    stepped, compiled = finish(start(script, NUMBA_DISABLE_JIT=1)), finish(start(script))
    assert stepped == (compiled[0], False)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
def test_a_child_forked_while_a_thread_sets_the_blas_limit_can_work():
    script = f"""{DATA}
import faulthandler, os, threading, time
from rbridge import parallel
def hold():
    with parallel._blas.lock:
        time.sleep(0.3)
threading.Thread(target=hold).start()
if not (child := os.fork()):
    faulthandler.dump_traceback_later(20, exit=True)
    with parallel.one_blas_thread():
        os._exit(0)
print(os.waitpid(child, 0)[1])
"""
    assert finish(start(script))[0] == "0"


def test_joblibs_multiprocessing_backend_gives_the_same_result():
    script = f"""{DATA}
import joblib
alone = rb.cv_path(X, X[:, 0], "lasso", cv=3, n_lambdas=5)
with joblib.parallel_config("multiprocessing", n_jobs=2):
    print(np.allclose(rb.cv_path(X, X[:, 0], "lasso", cv=3, n_lambdas=5).mean, alone.mean))
"""
    assert finish(start(script))[0] == "True"


LONG_JOBS = {  # each takes many minutes
    "fit": "rb.fit_path(X, X[:, 0] > 0, 'ridge', family='binomial', n_lambdas=size, tol=1e-30)",
    "gap": "rb.gap_statistic(X, k_max=8, n_refs=size, n_jobs=2)",
}


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("job", LONG_JOBS.values(), ids=LONG_JOBS)
def test_ctrl_c_stops_a_long_job(job):
    script = f"""{DATA}
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
size = 2
{job}
X, size = np.random.default_rng(0).normal(size=(1000, 1000)), 10_000
print("ready", flush=True)
{job}
"""
    with start(script) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()


def test_a_first_fit_imports_nothing_heavy():
    short_path(*simulate(), "lasso")  # compiled here, if need be
    script = f"""{DATA}
rb.fit_path, rb.penalties, rb.cv_path
print(*sys.modules)
rb.fit_path(X, X[:, 0] > 0, "sparse-group-lasso", family="binomial", groups=[0, 1] * 4).predict(X)
print(*sys.modules)
"""
    before, after = (set(line.split()) for line in finish(start(script))[0].splitlines())
    assert not before & {"numba", "scipy"}
    assert "numba" in after
    assert not after & {"sklearn", "pandas", "matplotlib", "rpy2", "scipy.stats"}
    assert "numba.np.linalg" not in after  # part of the compiler, which cached code does not need


def test_every_public_name_loads():
    assert all(getattr(rb, name) is not None for name in rb.__all__)
