"""Follows the λ grid, and logs each fit's nonzero coordinates."""

from ..constants import MOST_BLOCK_STEPS
from ..engine.algebra import add, assign
from ..engine.descent import FINISHED, PAUSED, SATURATED, STALLED
from ..engine.loss import deviance, evaluate
from ..machine import FloatVector, IntVector, Struct, entry, kernel
from .lassos import insert, unexplained, update_position
from .newton import Newton, residual, take_step, update_fitted


class Driver(Struct):
    newton: Newton
    previous: FloatVector  # the fitted eta at the λ before
    floor: float  # the deviance below which the path ends
    steps: int  # on the whole path
    # The fit to start from, if it is still to be taken in:
    seeding: bool
    seed_blocks: IntVector
    seed_entries: IntVector
    seed_values: FloatVector
    # By λ:
    lambdas: FloatVector
    tolerances: FloatVector
    extrapolations: FloatVector  # its step along the grid, over the step before
    residuals: FloatVector
    deviances: FloatVector
    counts: IntVector  # of its coordinates in the log
    point: int  # the λ being solved
    logged_coordinates: IntVector
    logged_values: FloatVector


@entry
def follow_path(driver: Driver) -> int:
    """Solve from ``driver.point`` on, and return a status. It pauses once the log is full."""
    newton, logged = driver.newton, 0
    if driver.seeding:
        _seed(driver)
    while driver.point < len(driver.lambdas):
        if logged + len(newton.lassos.beta) + len(newton.lead) > len(driver.logged_values):
            return PAUSED
        _begin(driver)
        for _ in range(MOST_BLOCK_STEPS):
            reached = driver.residuals[driver.point] = residual(newton)
            if reached <= newton.tolerance or not take_step(newton):
                break
            driver.steps += 1
        if not driver.residuals[driver.point] <= newton.tolerance:
            return STALLED
        driver.deviances[driver.point] = deviance(newton.loss)
        if driver.deviances[driver.point] < driver.floor:
            return SATURATED
        driver.counts[driver.point] = _log_fit(driver, logged) - logged
        logged += driver.counts[driver.point]
        driver.point += 1
    return FINISHED


@kernel
def _seed(driver: Driver) -> None:
    """Take in the fit at ``newton.lam``. An entry that depends on earlier ones is left at zero."""
    newton, lassos, loss = driver.newton, driver.newton.lassos, driver.newton.loss
    for i in range(len(driver.seed_values)):
        k, seeded = driver.seed_blocks[i], driver.seed_entries[i]
        if unexplained(lassos, k, seeded):
            insert(lassos, k, seeded, driver.seed_values[i] / (newton.lam * lassos.softness[k]))
    for k in range(len(lassos.sizes)):
        update_position(lassos, k)
        newton.lead[k] = lassos.position[lassos.starts[k]]
    update_fitted(newton)
    for eta in (loss.eta, newton.guess, driver.previous):
        assign(eta, 1.0, newton.fitted)
    evaluate(loss)
    assign(newton.dual, 1 / newton.lam, loss.gradient)
    driver.seeding = False


@kernel
def _begin(driver: Driver) -> None:
    """Go to the next λ, at which the blocks are still solved, and extrapolate the guess."""
    newton, lam = driver.newton, driver.lambdas[driver.point]
    free, change = newton.lead[len(newton.lassos.sizes) :], newton.scratch
    assign(free, newton.lam / lam, free)
    newton.lam, newton.tolerance = lam, driver.tolerances[driver.point]
    assign(change, 1.0, newton.fitted)
    add(change, -1.0, driver.previous)
    assign(driver.previous, 1.0, newton.fitted)
    assign(newton.guess, 1.0, newton.fitted)
    add(newton.guess, driver.extrapolations[driver.point], change)
    update_fitted(newton)


@kernel
def _log_fit(driver: Driver, at: int) -> int:
    """Write the fit into the log from a place on, and return where it ends."""
    newton, lassos = driver.newton, driver.newton.lassos
    for k in range(len(lassos.sizes)):
        top, unit = lassos.output[k] * len(lassos.l1), newton.lam * lassos.softness[k]
        for i in range(lassos.starts[k], lassos.starts[k] + lassos.sizes[k]):
            driver.logged_coordinates[at] = top + lassos.entries[i]
            driver.logged_values[at] = unit * lassos.beta[i]
            at += 1
    free = newton.lead[len(lassos.sizes) :]
    for i in range(len(free)):
        driver.logged_coordinates[at + i] = len(lassos.safe_until) + i
        driver.logged_values[at + i] = newton.lam * free[i]
    return at + len(free)
