# grpreg, grpsurv and gBridge. See grpreg.py.

MAX_ITER <- 3e6

fit_path <- function(x, y, family, group, penalty, parameter, multiplier, power,
                     lambdas, tol, effort, time = NULL) {
  y <- drop(y)
  # grpreg drops a column whose scale is below an absolute cutoff.
  scale <- sqrt(colMeans(x^2))
  z <- sweep(x, 2, scale, "/")
  unit <- if (family == "gaussian") stats::sd(y) else 1
  smallest <- min(lambdas[lambdas > 0], if (any(lambdas == 0)) 1) / unit
  eps <- max(min(0.1 * tol * smallest, 1e-7) / 30^max(effort), 1e-14)
  run <- function(fitter, ...) {
    fitter(..., group.multiplier = multiplier^power, eps = eps, max.iter = MAX_ITER, warn = FALSE)
  }

  if (penalty == "gBridge") {
    beta <- upward(lambdas, function(lambda) {
      run(grpreg::gBridge, z, y, group, family, lambda = lambda, gamma = parameter)
    })
  } else {
    # With unpenalised columns grpreg moves the first lambda, so a spare one goes first.
    spare <- if (any(group == 0)) 1e3 * max(unit, lambdas^power)
    shared <- function(...) {
      run(..., penalty = penalty, lambda = c(spare, lambdas^power), gamma = parameter, tau = parameter)
    }
    fit <- if (family == "cox") {
      rows <- order(time, -y) # a row censored at a death is still at risk
      shared(grpreg::grpsurv, z[rows, , drop = FALSE], cbind(time, y)[rows, ], group)
    } else {
      shared(grpreg::grpreg, z, y, group, family = family)
    }
    beta <- finished(fit)
    beta <- beta[, seq_len(ncol(beta)) > length(spare), drop = FALSE]
  }

  if (family == "cox") beta <- rbind(numeric(ncol(beta)), beta)
  slopes <- beta[-1, , drop = FALSE] / scale
  if (startsWith(penalty, "gr") && diff(range(scale)) > 1e-9) slopes <- shortest(slopes, x, group)
  list(beta = slopes, intercept = beta[1, ])
}

# When max.iter runs out, the last fit is kept although it has not converged.
finished <- function(fit) fit$beta[, cumsum(fit$iter) < MAX_ITER, drop = FALSE]

# gBridge starts from the smallest lambda, and fails outright if the fit there is saturated.
upward <- function(lambdas, fit_at) {
  for (count in rev(seq_along(lambdas))) {
    beta <- tryCatch(finished(fit_at(lambdas[count:1])), error = identity)
    if (is.matrix(beta) && ncol(beta) == count) {
      return(beta[, count:1, drop = FALSE])
    }
  }
  stop("gBridge saturates at every lambda")
}

# Of the coefficients that give a group's fit, take the shortest on the scale of x.
shortest <- function(beta, x, group) {
  for (members in split(which(group > 0), group[group > 0])) {
    parts <- svd(x[, members, drop = FALSE], nu = 0)
    axes <- parts$v[, parts$d > 1e-10 * parts$d[1], drop = FALSE]
    if (ncol(axes) < length(members)) {
      beta[members, ] <- axes %*% crossprod(axes, beta[members, , drop = FALSE])
    }
  }
  beta
}
