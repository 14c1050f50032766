# What every call into R goes through. See session.py.

# Calls `fun`, returns its conditions as values, and leaves the seed and the options as they were.
guarded <- function(fun, arguments) {
  seed <- get0(".Random.seed", globalenv(), inherits = FALSE)
  kinds <- RNGkind()
  before <- options()
  on.exit({
    after <- options()
    options(before[!mapply(identical, before, after[names(before)])])
    suppressWarnings(do.call(RNGkind, as.list(kinds)))
    if (is.null(seed)) {
      rm(".Random.seed", envir = globalenv())
    } else {
      assign(".Random.seed", seed, globalenv())
    }
  })
  RNGkind("default", "default", "default")
  heard <- character()
  result <- tryCatch(
    withCallingHandlers(
      list(value = fun_with(fun, arguments)),
      warning = function(w) {
        heard <<- c(heard, conditionMessage(w))
        tryInvokeRestart("muffleWarning")
      },
      message = function(m) tryInvokeRestart("muffleMessage")
    ),
    error = function(e) list(error = conditionMessage(e)),
    interrupt = function(i) list(interrupted = TRUE)
  )
  c(result, list(warnings = as.list(unique(heard))))
}

# do.call would put the data itself into the call, which R then prints in messages.
fun_with <- function(fun, arguments) {
  symbols <- sapply(names(arguments), as.name, simplify = FALSE)
  eval(as.call(c(fun, symbols)), arguments)
}

load_script <- function(path) {
  # Its parent is not the global environment, where a user may have redefined anything.
  home <- new.env(parent = baseenv())
  sys.source(path, home, keep.source = FALSE)
  home
}

# The version of R or of a package; NULL for a package that does not load.
version_of <- function(name) {
  if (name == "R") {
    as.character(getRversion())
  } else if (requireNamespace(name, quietly = TRUE)) {
    unname(getNamespaceVersion(name))
  }
}
