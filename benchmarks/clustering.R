# R's side of clustering.py, timed inside R.

elapsed <- function(work) system.time(work)[["elapsed"]]

# clusGap sweeps the data and then each draw; one draw is enough to price a sweep.
gap_sweep_seconds <- function(x, k_max) {
  set.seed(1)
  elapsed(suppressWarnings(
    cluster::clusGap(t(x), stats::kmeans, k_max, B = 1, d.power = 2, verbose = FALSE)
  )) / 2
}

kmeans_within <- function(points, sizes) {
  set.seed(1)
  vapply(sizes, function(k) suppressWarnings(stats::kmeans(points, k))$tot.withinss, 0)
}

timed_tree <- function(x, k) {
  seconds <- elapsed(labels <- stats::cutree(stats::hclust(stats::as.dist(1 - stats::cor(x))), k))
  list(seconds = seconds, labels = labels)
}
