"""What ``check_against_r`` and ``doctor`` need from R."""

from __future__ import annotations

from importlib import metadata
from pathlib import Path

import numpy as np

from rbridge.check.reference import Finding, Reference, SavedFit
from rbridge.errors import MissingRError, RError
from rbridge.families import Cox
from rbridge.problem import Problem

from . import advice, session
from .regression import prepare


def describe(problem: Problem) -> Reference:
    """Say how R would fit a problem, or refuse it."""
    job = prepare(problem)
    package = f"{job.package} {session.version(job.package)}" if job.package else "plain R"
    exact = job.package in ("glmnet", "grpreg", None)
    agreement = (1e-6 if problem.form.shape == "convex" else 1e-5) if exact else 1e-4
    source = f"{package} on R {session.version('R')}"
    return Reference(source, job.call, job.departures, agreement, job.precision, job.tight)


def read_fit(path: str, problem: Problem) -> SavedFit:
    """Read a fit from an ``.rds`` file, and convert it to our scales."""
    Path(path).stat()  # a missing file is Python's error, not R's
    session.require("R")
    try:
        found = session.call("saved", "read_fit", path=path)
    except RError as error:
        raise ValueError(f"{path} is not a fit that can be checked. {error}") from None
    names, classes = (None if found[k] is None else found[k].tolist() for k in ("names", "classes"))
    package, family, call = (str(found[key][0]) for key in ("package", "family", "call"))
    lambdas, coef, notes = found["lambda"], found["beta"].T, []
    intercept = found["intercept"].T.reshape(coef.shape[:2])
    if package == "SGL" and coef.shape[2] == len(problem.design.center):
        outcome, n = problem.outcome, len(problem.outcome.weights)
        if found["standardized"]:
            lambdas = lambdas * np.sqrt(n)
            coef = coef / (
                problem.design.scale * np.sqrt(n * problem.design.mean_square.clip(1e-300))
            )
            notes.append("SGL's columns have unit length: λ is multiplied by √n, beta is rescaled")
        if isinstance(outcome, Cox):  # its loss is a mean over the rows from the first death on
            lambdas = lambdas * (1 - outcome.y[0, outcome.time.argsort(kind="stable")].argmax() / n)
        intercept = intercept - coef @ problem.design.center
    return SavedFit(lambdas, coef, intercept, names, classes, package, family, call, notes)


def examine() -> list[Finding]:
    """Try to load R, rpy2 and each package."""
    try:
        session.require("R")
    except MissingRError as error:
        broken = [Finding(name, None, str(error)) for name in ("rpy2", *advice.PACKAGES)]
        return [Finding("R", advice.installed_r()), *broken]
    findings = [Finding("R", session.version("R")), Finding("rpy2", metadata.version("rpy2"))]
    for name in advice.PACKAGES:
        version = session.version(name)
        findings.append(Finding(name, version, "" if version else advice.for_package(name)))
    return findings
