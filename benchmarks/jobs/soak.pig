-- Every kind of state, on users who come for a few seconds and never again.
clicks = LOAD '$source' USING KafkaLoader('format=json') AS (user:chararray, page:chararray);

STORE clicks INTO 'recent' USING WindowStore();
recent = LOAD 'recent,-20s,0' USING WindowStore();
counts = FOREACH (GROUP recent BY user) GENERATE group AS user, COUNT(recent) AS n;
STORE counts INTO '$sink' USING KafkaStorage('format=json', 'key=user', 'emit=changes');

users = DISTINCT (FOREACH clicks GENERATE user);
STORE users INTO 'known' USING StateStore('key=user', 'ttl=30s');
known  = LOAD 'known' USING StateStore();
joined = JOIN users BY user LEFT OUTER, known BY user;
fresh  = FOREACH (FILTER joined BY known::user IS NULL) GENERATE users::user AS user;
STORE fresh INTO 'fresh' USING JsonStorage();

STORE clicks INTO 'visits' USING SessionStore('key=user', 'gap=10s');
visits  = LOAD 'visits' USING SessionStore();
lengths = FOREACH visits GENERATE key AS user, COUNT(rows) AS n;
STORE lengths INTO 'lengths' USING JsonStorage();
