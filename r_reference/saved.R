# Reads a user's own fit. Nothing in the file is evaluated, and its package need not be installed.

read_fit <- function(path) {
  fit <- readRDS(path)
  kind <- sub("^cv[.]", "", class(fit))
  package <- c(intersect(kind, c("glmnet", "grpreg", "SGL", "pcLasso")), NA)[1]
  if (is.na(package)) {
    stop("it holds a ", class(fit)[1], ", not a fit from glmnet, grpreg, SGL or pcLasso")
  }
  call <- if (is.null(fit[["call"]])) "" else deparse1(fit[["call"]], nlines = 1)
  found <- switch(package,
    glmnet = from_glmnet(inner(fit, "glmnet.fit")),
    grpreg = from_grpreg(inner(fit, "fit")),
    SGL = from_sgl(fit),
    pcLasso = from_pclasso(inner(fit, "glmfit"))
  )
  slopes <- lapply(found$beta, as.matrix)
  list(
    package = package, family = found$family, call = call, lambda = found$lambda,
    # (columns, outputs, lambda)
    beta = aperm(array(unlist(slopes), c(dim(slopes[[1]]), length(slopes))), c(1, 3, 2)),
    intercept = as.numeric(found$intercept) + numeric(length(slopes) * length(found$lambda)),
    names = rownames(slopes[[1]]), classes = names(slopes),
    setting = found$setting, standardized = found$standardized
  )
}

# A cross-validator keeps the fit to all rows inside it.
inner <- function(fit, name) if (is.null(fit[[name]])) fit else fit[[name]]

from_glmnet <- function(fit) {
  loadNamespace("Matrix")
  families <- c(
    elnet = "gaussian", lognet = "binomial", fishnet = "poisson", multnet = "multinomial",
    coxnet = "cox", glmnetfit = fit$family$family
  )
  family <- utils::head(families[names(families) %in% class(fit)], 1)
  if (!length(family)) stop("its family is not supported")
  alpha <- if (is.null(fit$call[["alpha"]])) 1 else fit$call[["alpha"]]
  list(
    setting = if (is.numeric(alpha)) alpha, # a variable's name tells nothing
    family = unname(family), lambda = fit$lambda, intercept = if (is.null(fit$a0)) 0 else fit$a0,
    beta = if (is.list(fit$beta)) fit$beta else list(fit$beta)
  )
}

from_grpreg <- function(fit) {
  cox <- inherits(fit, "grpsurv")
  beta <- if (cox) rbind(0, fit$beta) else fit$beta
  list(
    family = if (cox) "cox" else fit$family, setting = fit$penalty, lambda = fit$lambda,
    intercept = beta[1, ], beta = list(beta[-1, , drop = FALSE])
  )
}

# The intercept is that of centred columns. cvSGL does not record whether it standardised.
from_sgl <- function(fit) {
  core <- inner(fit, "fit")
  list(
    family = c(linear = "gaussian", logit = "binomial", cox = "cox")[[fit$type]],
    lambda = fit$lambdas, intercept = if (fit$type == "cox") 0 else core$intercept,
    setting = 0.95, # its default, since it does not record alpha
    beta = list(core$beta), standardized = !identical(fit$X.transform$X.scale, 1)
  )
}

from_pclasso <- function(fit) {
  list(
    family = fit$family, setting = fit$theta, lambda = fit$lambda, intercept = fit$a0,
    beta = list(if (fit$overlap) fit$origbeta else fit$beta)
  )
}
