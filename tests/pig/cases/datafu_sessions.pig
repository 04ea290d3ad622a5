people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
DEFINE Sessionize datafu.pig.sessions.Sessionize('10m');
DEFINE Sessions datafu.pig.sessions.SessionCount('9m');
views = FOREACH (FILTER people BY age > 0) GENERATE age * 60000L AS time:long, CONCAT('2020-01-01T00:', (chararray)age, ':00Z') AS iso, (name IS NULL ? 0 : SIZE(name)) AS user;
marked = FOREACH (GROUP views BY user) { s = ORDER views BY time; GENERATE FLATTEN(Sessionize(s)); };
sessions = FOREACH (GROUP marked BY session_id) GENERATE SIZE(group), marked.(user, time);
STORE sessions INTO '$out/sessions';
counts = FOREACH (GROUP views BY user) { s = ORDER views BY time; GENERATE group, Sessions(s.iso); };
STORE counts INTO '$out/counts';
