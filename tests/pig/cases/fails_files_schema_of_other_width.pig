a = LOAD '$data/files/described' USING PigStorage(',') AS (n, a);
STORE a INTO '$out/a';
