"""KafkaLoader, KafkaEmitter and KafkaStorage."""
