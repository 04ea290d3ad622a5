-- Passes on each event whose id has not been seen in the last 24 hours.
SET batch.interval '1m';
events = LOAD 'events' USING KafkaLoader('format=json', 'time=at')
         AS (id:chararray, at:long, body:chararray);
ids    = FOREACH events GENERATE id;
STORE ids INTO 'seen' USING WindowStore();

-- The range leaves out this batch, so its own copies are dealt with by the LIMIT.
seen   = LOAD 'seen,-24h,-1' USING WindowStore();
unseen = FILTER (COGROUP events BY id, seen BY id) BY IsEmpty(seen);
firsts = FOREACH unseen {
    by_time = ORDER events BY at;
    first   = LIMIT by_time 1;
    GENERATE FLATTEN(first);
};
STORE firsts INTO 'unique-events' USING KafkaStorage('format=json', 'key=id');
