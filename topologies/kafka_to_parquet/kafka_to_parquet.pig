-- Keeps a topic of JSON events as Parquet files, with a folder for each day. Every event is in
-- the files once. One that is not JSON goes to `pigstream rejects kafka_to_parquet`.
%default topic events
%default folder events
%default fields 'user:chararray, action:chararray, amount:double, at:datetime'
-- Or 'day,hour'.
%default by day

events = LOAD '$topic' USING KafkaLoader('format=json') AS ($fields);

-- A batch follows Kafka's own timestamps, so an event's wrong date makes no stray folder.
dated = FOREACH events GENERATE *,
        ToString(BATCH_START(), 'yyyy-MM-dd') AS day, GetHour(BATCH_START()) AS hour;

-- A run that ends writes its files at once. One that goes on writes them every five minutes.
STORE dated INTO '$folder' USING ParquetStorage('partition=$by', 'roll_age=5m');
