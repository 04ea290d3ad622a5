-- Every kind of state, each with a sink that shows it.
SET batch.interval '1m';
events = LOAD '$source' USING KafkaLoader('format=json', 'idle=never', 'lateness=$lateness')
         AS (id:long, user:chararray, amount:long);

-- Each row once, beside what a table held for its key.
STORE events INTO 'last' USING StateStore('key=user');
last   = LOAD 'last' USING StateStore();
joined = FOREACH (JOIN events BY user LEFT OUTER, last BY user)
         GENERATE BATCH_ID(), events::id, last::id;
STORE joined INTO '$name-rows' USING KafkaStorage();

STORE events INTO 'recent' USING WindowStore();
recent = LOAD 'recent,-9,0' USING WindowStore();
sums   = FOREACH (GROUP recent BY user) GENERATE group AS user, SUM(recent.amount), MAX(recent.amount);
STORE sums INTO '$name-changes' USING KafkaStorage('emit=changes', 'key=user');

STORE events INTO 'ever' USING WindowStore('retain=3650d');
ever   = LOAD 'ever,*,0' USING WindowStore();
totals = FOREACH (GROUP ever ALL) GENERATE BATCH_ID(), COUNT(ever), SUM(ever.amount);
STORE totals INTO '$out/text' USING PigStorage('roll_age=1ms');

STORE events INTO 'visits' USING SessionStore('key=user', 'gap=3m');
visits = LOAD 'visits' USING SessionStore();
ended  = FOREACH visits GENERATE key AS user, start, COUNT(rows) AS n, SUM(rows.id) AS ids,
         COUNT(rows) % 2 AS odd;
STORE ended INTO '$out/parquet' USING ParquetStorage('roll_age=300ms', 'partition=odd');
