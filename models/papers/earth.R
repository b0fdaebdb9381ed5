# Rscript earth.R FOLDER REPEATS. FOLDER holds speed-N.csv and error-N.csv, with the columns y, test and the features.
# Prints "file,method,value": CPU seconds per fit, or test error.
suppressMessages(library(earth))
arguments <- commandArgs(trailingOnly = TRUE)
repeats <- as.integer(arguments[2])

for (path in list.files(arguments[1], full.names = TRUE)) {
  rows <- read.csv(path)
  test <- rows$test == 1
  x <- as.matrix(rows[, -(1:2)])
  x_train <- x[!test, , drop = FALSE]
  y_train <- factor(rows$y[!test])
  fit <- function(...) suppressWarnings(earth(x_train, y_train, degree = 2, nk = 21, ...))
  say <- function(method, value) cat(basename(path), method, paste0(value, "\n"), sep = ",")

  if (startsWith(basename(path), "speed")) {
    batch <- max(1, 10000 %/% nrow(x))  # R's clock counts whole milliseconds
    say("earth", min(replicate(repeats, sum(system.time(for (i in 1:batch) fit())[1:2]))) / batch)
  } else {
    model <- fit(glm = list(family = binomial))
    error <- function(type) {
      scores <- predict(model, x[test, , drop = FALSE], type = type)
      if (ncol(scores) == 1) scores <- cbind(1 - scores, scores)
      mean(levels(y_train)[max.col(scores, "first")] != rows$y[test])
    }
    say("earth", error("earth"))
    say("earth with glm", error("response"))
  }
}
