people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
DEFINE m(rel) RETURNS out { n = FOREACH $rel GENERATE age AS n; $out = DISTINCT n; };
a = m(people);
STORE a INTO '$out/a';
