# The R peers. Usage: Rscript peers.R gev|solver FOLDER. Prints the seconds taken, then the weights.
suppressMessages({
  library(evd)
  library(mixsqp)
})
arguments <- commandArgs(trailingOnly = TRUE)
read_matrix <- function(name) as.matrix(read.table(file.path(arguments[2], name)))

solve_weights <- function(log_density, counts = rep(1, nrow(log_density))) {
  density <- exp(log_density - do.call(pmax, as.data.frame(log_density)))
  mixsqp(density, counts / sum(counts), control = list(verbose = FALSE, tol.svd = 0))$x
}

fit_shape <- function(x, side, start) {
  if (side == 0) {
    return(c(fgev(x, as.list(start[1:2]), shape = 0, std.err = FALSE)$estimate, shape = 0))
  }
  bounds <- if (side > 0) c(0, 1) else c(-0.5, 0)
  # A search that fails keeps its start, which costs the peer no time.
  tryCatch(
    fgev(x, as.list(start), method = "L-BFGS-B", lower = c(-Inf, 1e-6, bounds[1]), upper = c(Inf, Inf, bounds[2]),
         std.err = FALSE, warn.inf = FALSE)$estimate,
    error = function(e) start
  )
}

# One refit per distinct value and hypothesis, started from the resample's own fit.
resample_weights <- function(x, starts) {
  values <- unique(x)
  fits <- Map(function(side, start) fit_shape(x, side, start), c(0, 1, -1), starts)
  log_density <- t(vapply(values, function(value) {
    rest <- x[-match(value, x)]
    refits <- Map(function(side, start) fit_shape(rest, side, start), c(0, 1, -1), fits)
    scores <- vapply(refits, function(fit) dgev(value, fit[1], fit[2], fit[3], log = TRUE), 0)
    ifelse(vapply(refits, function(fit) fit[3] == 0, TRUE), scores[1], scores)
  }, numeric(3)))
  distinct <- !duplicated(t(log_density))
  weights <- numeric(3)
  weights[distinct] <- solve_weights(log_density[, distinct, drop = FALSE], tabulate(match(x, values)))
  weights
}

if (arguments[1] == "gev") {
  x <- read_matrix("x")[, 1]
  indices <- read_matrix("indices") + 1
  starts <- lapply(c(0, 1, -1), fit_shape, x = x, start = c(loc = mean(x), scale = sd(x), shape = 0))
  work <- function(rows) rowMeans(vapply(rows, function(b) resample_weights(x[indices[b, ]], starts), numeric(3)))
  if (length(x) <= 100) work(1) -> warm
  seconds <- system.time(weights <- work(seq_len(nrow(indices))))[["elapsed"]]
} else {
  log_density <- read_matrix("log_density")
  repeats <- max(1, 100000 %/% length(log_density))
  seconds <- min(replicate(4, system.time(for (i in seq_len(repeats)) solve_weights(log_density))[["elapsed"]])) / repeats
  weights <- solve_weights(log_density)
}
cat(seconds, weights, "\n")
