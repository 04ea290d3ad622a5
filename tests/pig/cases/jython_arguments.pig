REGISTER '$data/jython_udfs.py' USING org.apache.pig.scripting.jython.JythonScriptEngine AS my;
people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
ragged = LOAD '$data/ragged.tsv';
ignored = FOREACH people GENERATE my.answer(), my.answer(name) AS a, my.count(*) AS c;
STORE ignored INTO '$out/ignored';
spread = FOREACH ragged GENERATE my.count(*);
STORE spread INTO '$out/spread';
