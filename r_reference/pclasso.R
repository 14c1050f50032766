# pcLasso 1.2. See pclasso.py.

fit_path <- function(x, y, family, group, basis, strength, factors, weights, lambdas, tol, effort) {
  x <- sweep(x, 2, factors, "/")
  y <- drop(y)
  roots <- Map(function(members, k) {
    sweep(sqrt(strength[k]) * root_of(basis[, members, drop = FALSE]), 2, factors[members], "/")
  }, split(seq_along(group), group), seq_along(strength))
  weights <- if (is.null(weights)) rep(1, length(y)) else weights * length(y)

  binomial <- family == "binomial"
  unit <- if (binomial) 1 else stats::sd(y)
  thr <- (tol * min(lambdas[lambdas > 0], if (any(lambdas == 0)) 1) / unit)^2 / 100^max(effort)
  copies <- if (binomial) 30 * 5^effort else 1 + 9 * (5^effort - 1)
  fit_on <- function(used, copies) {
    pc_lasso(x, y, weights, family, group, roots, used, lambdas, copies, min(max(thr, 1e-14), 1e-8))
  }

  # The repeats cost memory for every column, so only those that are needed take part.
  fit <- fit_on(rep(TRUE, ncol(x)), rep(1, length(lambdas)))
  used <- logical(ncol(x))
  repeat {
    pull <- abs(gradient(x, y, weights, binomial, group, roots, fit))
    level <- rep(lambdas[seq_along(fit$intercept)], each = ncol(x))
    if (any(used) && !any((pull > level)[!used, ])) {
      return(list(beta = fit$beta / factors, intercept = fit$intercept))
    }
    used <- used | rowSums(pull > 0.95 * level) > 0 | seq_along(used) == 1
    fit <- fit_on(used, copies)
  }
}

# R with R'R = V diag(d_1^2 - d_j^2 + 0.01) V'. A group as wide as it is tall is cut at its rank.
root_of <- function(block) {
  parts <- svd(block, nu = 0)
  kept <- ncol(block) < nrow(block) | parts$d > 1e-10 * parts$d[1]
  sqrt(parts$d[1]^2 - parts$d[kept]^2 + 0.01) * t(parts$v[, kept, drop = FALSE])
}

pc_lasso <- function(x, y, weights, family, group, roots, used, lambdas, copies, thr) {
  groups <- split(seq_len(sum(used)), group[used])
  stacked <- matrix(0, sum(used), max(lengths(groups)))
  for (k in names(groups)) {
    stacked[groups[[k]], seq_along(groups[[k]])] <- crossprod(roots[[k]][, used[group == k], drop = FALSE])
  }
  curvature <- if (family == "binomial") 4 else 1
  fit <- pcLasso::pcLasso(x[, used, drop = FALSE], y, weights, family,
    theta = curvature * length(y), groups = groups, SVD_info = list(aa = stacked),
    lambda = rep(curvature * lambdas, copies), thr = thr, maxit = 1e7
  )
  # Once maxit runs out, jerr is minus the first lambda left unfitted.
  last <- cumsum(copies)
  last <- last[fit$jerr == 0 | last < -fit$jerr]
  beta <- matrix(0, ncol(x), length(last))
  beta[used, ] <- fit$beta[, last]
  list(beta = beta, intercept = fit$a0[last])
}

gradient <- function(x, y, weights, binomial, group, roots, fit) {
  eta <- sweep(x %*% fit$beta, 2, fit$intercept, "+")
  result <- crossprod(x, weights * ((if (binomial) stats::plogis(eta) else eta) - y)) / length(y)
  for (k in seq_along(roots)) {
    shrunk <- roots[[k]] %*% fit$beta[group == k, , drop = FALSE]
    result[group == k, ] <- result[group == k, ] + crossprod(roots[[k]], shrunk)
  }
  result
}
