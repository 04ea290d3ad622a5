"""FileStream and PigStorage."""
