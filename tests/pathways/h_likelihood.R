# Plain grpreg calls on columns that have been copied for each of their groups.

latent_link <- function(x, y, group, family, lambdas) {
  fit <- grpreg::grpreg(x, y, group, family = family, lambda = lambdas, eps = 1e-13, max.iter = 1e6)
  cbind(1, x) %*% fit$beta
}

bridge <- function(x, y, group, lambda) {
  grpreg::gBridge(
    x, y, group,
    lambda = lambda, gamma = 2 / 3, group.multiplier = rep(1, max(group)),
    eps = 1e-13, delta = 1e-10, max.iter = 1e6
  )$beta[-1, 1]
}
