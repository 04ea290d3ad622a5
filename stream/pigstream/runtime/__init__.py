"""Runs topologies: the coordinator, its clock and commits, and where tasks are placed."""
