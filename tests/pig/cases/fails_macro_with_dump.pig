people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
DEFINE shown(rel) RETURNS void { DUMP $rel; };
shown(people);
