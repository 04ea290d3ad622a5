DEFINE names(rel) RETURNS out { $out = FOREACH $rel GENERATE name; };
people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
a = names('people');
STORE a INTO '$out/a';
