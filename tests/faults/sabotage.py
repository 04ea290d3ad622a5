"""Ways to break the protocol inside a run, which show that the checker can fail."""


def stale_marker():
    """Kafka's marker never moves, so it cannot say which chunks are out."""
    from confluent_kafka import Producer, TopicPartition

    send = Producer.send_offsets_to_transaction

    def stale(producer, offsets, *rest):
        send(
            producer, [TopicPartition(o.topic, o.partition, 0, o.metadata) for o in offsets], *rest
        )

    Producer.send_offsets_to_transaction = stale


def lost_panes():
    _leave_out_of_commits("window/ever")


def lost_open_batches():
    """Offsets are committed although their rows' batches are not."""
    _leave_out_of_commits("open")


def no_fencing():
    from pigstate.journal import Journal
    from pigstate.sqlite import SqliteStore

    swap = SqliteStore.swap

    def regardless(store, expected, new):
        while not swap(store, store.head(), new):
            pass
        return True

    SqliteStore.swap = regardless
    Journal.check_owner = lambda journal: None


def _leave_out_of_commits(series):
    from msgspec.structs import replace

    from pigstate import records

    encode = records.encode_record

    def without(record):
        if isinstance(record, records.Manifest):
            record = replace(record, added=[b for b in record.added if b.series != series])
        return encode(record)

    records.encode_record = without
