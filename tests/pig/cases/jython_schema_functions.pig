REGISTER '$data/jython_udfs.py' USING jython AS my;
people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
nested = LOAD '$data/nested.tsv' AS (t:(n:int, s:chararray), b:{(n:int, s:chararray)}, m:map[]);
doubled = FOREACH people GENERATE my.twice(name), my.twice(age), my.twice(score);
typed = FOREACH doubled GENERATE SIZE($0), $1 + 1, $2 / 4;
STORE typed INTO '$out/typed';
firsts = FOREACH nested GENERATE my.first(b) AS first;
firsts_text = FOREACH firsts GENERATE first.s;
STORE firsts_text INTO '$out/firsts_text';
