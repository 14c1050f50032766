# pcLasso 1.2. See pclasso.py.

MOST_CELLS <- 5e7 # of the coefficient matrix, of which pcLasso makes several copies

fit_path <- function(x, y, family, group, basis, strength, factors, weights,
                     lambdas, allowed, effort) {
  x <- sweep(x, 2, factors, "/")
  y <- drop(y)
  roots <- Map(function(members, k) {
    sweep(sqrt(strength[k]) * root_of(basis[, members, drop = FALSE]), 2, factors[members], "/")
  }, split(seq_along(group), group), seq_along(strength))
  weights <- if (is.null(weights)) rep(1, length(y)) else weights * length(y)

  binomial <- family == "binomial"
  fit_on <- function(used, copies, thr) {
    pc_lasso(x, y, weights, family, group, roots, used, lambdas, copies, thr)
  }
  fit <- fit_on(rep(TRUE, ncol(x)), rep(if (binomial) 5 else 1, length(lambdas)), 1e-5)
  if (binomial) {
    # Each repeat is one step at curvature 1/4, so the flatter the loss, the more are needed.
    tol <- min(allowed / ifelse(lambdas > 0, lambdas, 1), 1e-4)
    chance <- stats::plogis(linear_predictor(x, fit))
    flatness <- pmin(0.25 / colMeans(chance * (1 - chance))[seq_along(lambdas)], 50, na.rm = TRUE)
    copies <- ceiling(-3 * log(tol) * flatness * 4^effort)
    thr <- max(1e-3 * tol, 1e-11)
  } else {
    copies <- 10^pmin(effort, 2)
    thr <- max((min(allowed) / stats::sd(y))^2 / 100^max(effort), 1e-14)
  }

  # The repeats cost memory for every column, so only those that are needed take part.
  used <- logical(ncol(x))
  repeat {
    pull <- abs(gradient(x, y, weights, binomial, group, roots, fit))
    level <- rep(lambdas[seq_along(fit$intercept)], each = ncol(x))
    if (any(used) && !any((pull > level)[!used, ])) {
      return(list(beta = fit$beta / factors, intercept = fit$intercept))
    }
    used <- used | rowSums(pull > 0.9 * level) > 0 | seq_along(used) == 1
    room <- min(MOST_CELLS / (sum(used) * sum(copies)), 1)
    fit <- fit_on(used, ceiling(copies * room), thr)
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
    root <- roots[[k]][, used[group == k], drop = FALSE]
    stacked[groups[[k]], seq_along(groups[[k]])] <- crossprod(root)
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

linear_predictor <- function(x, fit) sweep(x %*% fit$beta, 2, fit$intercept, "+")

gradient <- function(x, y, weights, binomial, group, roots, fit) {
  eta <- linear_predictor(x, fit)
  result <- crossprod(x, weights * ((if (binomial) stats::plogis(eta) else eta) - y)) / length(y)
  for (k in seq_along(roots)) {
    shrunk <- roots[[k]] %*% fit$beta[group == k, , drop = FALSE]
    result[group == k, ] <- result[group == k, ] + crossprod(roots[[k]], shrunk)
  }
  result
}
