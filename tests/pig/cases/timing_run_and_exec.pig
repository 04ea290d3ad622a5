people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
run -param least=40 $data/older.pig
STORE older INTO '$out/older';
STORE people INTO '$out/people';
exec
exec -param from=$out/people -param to=$out/counted $data/count.pig
counted = LOAD '$out/counted' AS (n:long);
doubled = FOREACH counted GENERATE n * 2;
STORE doubled INTO '$out/doubled';
names = FOREACH people GENERATE name;
STORE names INTO '$out/names';
