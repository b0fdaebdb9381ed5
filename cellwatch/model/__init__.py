"""From a cell's history to its state: features, training, scoring and explanation. Frames in, frames out."""
