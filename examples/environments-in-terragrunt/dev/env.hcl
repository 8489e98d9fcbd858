inputs = { size = "small" }
