a = LOAD '$data/people.tsv' AS (name:bigdecimal);
STORE a INTO '$out/a';
