people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
DEFINE names() RETURNS out { $out = FOREACH people GENERATE name; };
a = names();
STORE a INTO '$out/a';
