DEFINE ping(rel) RETURNS out { $out = pong($rel); };
DEFINE pong(rel) RETURNS out { $out = ping($rel); };
people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
a = ping(people);
STORE a INTO '$out/a';
