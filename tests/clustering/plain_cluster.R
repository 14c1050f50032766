# Plain calls to R, which bypass the adapter.

distances <- function(points, metric) {
  if (metric == "correlation") stats::as.dist(1 - stats::cor(t(points))) else stats::dist(points)
}

cuts <- function(x, method, metric) {
  tree <- stats::hclust(distances(t(x), metric), if (method == "ward") "ward.D2" else method)
  list(height = tree$height, labels = t(stats::cutree(tree, seq_len(ncol(x)))))
}

# clusGap itself, but for where its uniform numbers come from: the columns of `uniforms`, in turn.
gap_table <- function(x, uniforms, metric, power, space, k_max, n_refs) {
  used <- 0
  runif <- function(n, min, max) {
    used <<- used + 1
    min + uniforms[, used] * (max - min)
  }
  clus_gap <- cluster::clusGap
  environment(clus_gap) <- list2env(list(runif = runif), parent = asNamespace("cluster"))
  cut <- function(points, k) list(cluster = stats::cutree(stats::hclust(distances(points, metric)), k))
  points <- t(if (metric == "correlation") scale(x) else x)
  clus_gap(points, cut, k_max, n_refs, d.power = power, spaceH0 = space, verbose = FALSE)$Tab
}

chosen <- function(gaps, errors, rule) {
  vapply(seq_len(nrow(gaps)), function(i) as.integer(cluster::maxSE(gaps[i, ], errors[i, ], rule)), 0L)
}

kmeans_within <- function(x, sizes) {
  set.seed(1)
  vapply(sizes, function(k) stats::kmeans(t(x), k, iter.max = 100)$tot.withinss, 0)
}

principal_axes <- function(points) svd(scale(points, scale = FALSE), nu = 0)$v
