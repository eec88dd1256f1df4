"""The training loop, and the learner that trains the encoder's top and its head with the loss of a `Method`."""
