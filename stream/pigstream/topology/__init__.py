"""A plan cut into spouts and bolts, and the tasks that run them."""
