a = LOAD '$data/numbers.txt' USING TextLoader() AS (n:int);
STORE a INTO '$out/a';
