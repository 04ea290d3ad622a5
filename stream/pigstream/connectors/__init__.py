"""Load and store functions: Kafka, files and the console, and the formats that they share."""
