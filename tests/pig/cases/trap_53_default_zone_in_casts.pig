SET pig.datetime.default.tz 'America/New_York';
loaded = LOAD '$data/durations.tsv' AS (t:datetime);
STORE loaded INTO '$out/loaded';
bytes = LOAD '$data/durations.tsv' AS (t);
casted = FOREACH bytes GENERATE (datetime)t;
STORE casted INTO '$out/casted';
