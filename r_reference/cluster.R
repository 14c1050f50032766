# Clustering by stats::kmeans and stats::hclust, as cluster::clusGap is given them.
# Points are rows.

kmeans_labels <- function(points, sizes, seed, starts) {
  set.seed(seed)
  points <- points / max(abs(points))
  one <- function(k) {
    if (k == 1) return(rep(1L, nrow(points)))
    if (k == nrow(points)) return(seq_len(k)) # kmeans refuses this
    converged_kmeans(points, k, starts)$cluster
  }
  t(vapply(sizes, one, integer(nrow(points))))
}

# On thousands of points Hartigan-Wong can run out of steps, and warns. Going on mends that.
converged_kmeans <- function(points, k, starts) {
  fit <- suppressWarnings(stats::kmeans(points, k, iter.max = 100, nstart = starts))
  for (attempt in 1:10) {
    if (fit$ifault == 0) return(fit)
    fit <- suppressWarnings(stats::kmeans(points, fit$centers, iter.max = 100))
  }
  stats::kmeans(points, fit$centers, iter.max = 100)
}

tree <- function(points, method, metric) {
  distances <- switch(metric,
    correlation = stats::as.dist(1 - stats::cor(t(points))),
    euclidean = stats::dist(points)
  )
  stats::hclust(distances, if (method == "ward") "ward.D2" else method)[c("merge", "height")]
}

dispersion <- function(points, labels, power) {
  of_cluster <- function(rows) {
    members <- points[rows, , drop = FALSE]
    if (power == 2) sum(scale(members, scale = FALSE)^2) else sum(stats::dist(members)) / length(rows)
  }
  apply(labels, 1, function(row) sum(vapply(split(seq_along(row), row), of_cluster, 0)) / 2)
}
