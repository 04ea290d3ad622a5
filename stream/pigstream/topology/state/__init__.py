"""The stateful bolts: all that a job keeps from one span of batches to the next."""
