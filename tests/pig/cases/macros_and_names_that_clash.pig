DEFINE labelled(rel, label) RETURNS out {
    t = FILTER $rel BY age > 30;
    g = GROUP t ALL;
    $out = FOREACH g { u = DISTINCT t.city; GENERATE '$label', COUNT(u) AS u; };
};
people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
t = FOREACH people GENERATE name;
a = labelled(people, 't');
STORE a INTO '$out/a';
STORE t INTO '$out/t';
