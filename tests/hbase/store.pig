-- $t is a table of text, $b one of binary numbers, and $m has timestamps. Families: f and g.
rows = LOAD '$data' AS (k:chararray, i:int, l:long, f:float, d:double, b:boolean, s:chararray,
                        m:map[int], t:(x:int, y:chararray), at:long, gone:boolean);
text = FOREACH rows GENERATE k, i, l, f, d, b, s, m, t;
STORE text INTO 'hbase://$t' USING org.apache.pig.backend.hadoop.hbase.HBaseStorage(
    'f:i f:l,f:f, f:d f:b f:s g:* f:t');
binary = FOREACH rows GENERATE i + 1, l, f, d, b, s, m, TOMAP('n', i, 's', s);
keyed = FILTER binary BY $0 IS NOT NULL;
STORE keyed INTO '$b' USING org.apache.pig.backend.hadoop.hbase.HBaseStorage(
    'f:l f:f f:d f:b f:s g: f:*', '-caster HBaseBinaryConverter');
timed = FOREACH rows GENERATE k, at, gone, s;
STORE timed INTO 'hbase://$m' USING org.apache.pig.backend.hadoop.hbase.HBaseStorage(
    'f:s', '-includeTimestamp -includeTombstone');
