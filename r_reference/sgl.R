# SGL 1.3. See sgl.py.

fit_path <- function(x, y, family, group, type, alpha, factors, lambdas, allowed, effort,
                     time = NULL) {
  p <- ncol(x)
  x <- sweep(x, 2, factors, "/")
  if (p == 1) { # SGL wants two columns
    x <- cbind(x, 0)
    group <- 1:2
  }
  # Its thresholds and its step are absolute, so the columns and y get a unit scale.
  x_unit <- sqrt(mean(x^2))
  y_unit <- if (type == "linear") stats::sd(y) else 1
  data <- list(x = x / x_unit, y = drop(y) / y_unit)
  lambdas <- lambdas / (x_unit * y_unit)
  if (type == "cox") {
    rows <- order(time, -y)
    data <- list(x = data$x[rows, ], time = time[rows], status = y[rows])
    lambdas <- lambdas * nrow(x) / sum(cumsum(data$status) > 0)
  }

  # An exact repeat of a lambda can stall, so each is approached from just above.
  rungs <- 2 + 3 * effort
  ladder <- unlist(Map(function(lambda, count) {
    lambda * c(1 + 10^seq(-3, -6, length.out = count - 1), 1)
  }, lambdas, rungs))
  # Below 1e-7 its line search drowns in rounding error, and the fits get worse.
  thresh <- max(min(10 * allowed / (x_unit * y_unit), 1e-4) / 5^max(effort), 1e-7)
  fit <- if (type == "linear") {
    linear_path(data, group, alpha, ladder, thresh)
  } else {
    SGL::SGL(data, group, type,
      alpha = alpha, lambdas = ladder, nlam = length(ladder),
      standardize = FALSE, thresh = thresh, maxit = 1000, step = 10
    )
  }

  last <- cumsum(rungs)
  intercept <- switch(type,
    linear = rep(mean(y), length(last)),
    logit = 2 * stats::qlogis(mean(y)) - fit$intercept[last],
    cox = numeric(length(last))
  )
  beta <- fit$beta[seq_len(p), last, drop = FALSE]
  list(beta = beta * y_unit / (x_unit * factors), intercept = intercept)
}

# The compiled solver behind SGL(type = "linear"), with each answer fed back as the next start.
linear_path <- function(data, group, alpha, lambdas, thresh) {
  sizes <- tabulate(group)
  state <- list(beta = numeric(ncol(data$x)), eta = numeric(nrow(data$x)))
  state$zero <- rep(1L, length(sizes))
  beta <- matrix(0, ncol(data$x), length(lambdas))
  for (l in seq_along(lambdas)) {
    state <- .C("linNest", data$x, data$y - mean(data$y), group, nrow(data$x), ncol(data$x),
      length(sizes), cumsum(c(0L, sizes)), sizes, lambdas[l] * alpha, lambdas[l] * (1 - alpha),
      beta = state$beta, 1000L, 1000L, thresh, thresh, eta = state$eta, 0.8, zero = state$zero,
      10, 10L,
      PACKAGE = "SGL"
    )
    beta[, l] <- state$beta
  }
  list(beta = beta)
}
