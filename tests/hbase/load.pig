-- Reads the tables that store.pig writes.
DEFINE show(table, columns, options, name) RETURNS void {
    found = LOAD 'hbase://$table'
        USING org.apache.pig.backend.hadoop.hbase.HBaseStorage('$columns', '$options');
    STORE found INTO '$out/$name';
};
show('$t', 'f:i f:s g:q* g:p* f:none', '-loadKey', 'untyped');
show('$t', 'g:p*', '-loadKey true', 'prefix');
show('$t', 'f:i;f:s', '-delim ; -loadKey false', 'delim');
show('$t', 'f:i', '-loadKey -gt a -lte c', 'gt_lte');
show('$t', 'f:i', '-loadKey -gte=b -lt=d', 'gte_lt');
show('$t', 'f:i', '-loadKey -regex [ac]', 'regex');
show('$t', 'f:* g:*', '-loadKey -maxResultsPerColumnFamily 2 -caching 1', 'most');
show('$m', 'f:s', '-loadKey', 'newest');
show('$m', 'f:s', '-loadKey -limit 1', 'first');
show('$m', 'f:s', '-loadKey -minTimestamp 20 -maxTimestamp 40', 'between');
show('$m', 'f:s', '-loadKey -timestamp 10', 'exactly');

typed = LOAD '$t' USING org.apache.pig.backend.hadoop.hbase.HBaseStorage(
    'f:i f:l f:f f:d f:b f:s g:* f:t', '-loadKey')
    AS (k:chararray, i:int, l:long, f:float, d:double, b:boolean, s:chararray, m:map[],
        t:(x:int, y:chararray));
nulls = FOREACH typed GENERATE *, (s IS NULL ? 1 : 0), (i IS NULL ? 1 : 0), (int) m#'p1' + 1;
STORE nulls INTO '$out/typed';
numbers = LOAD '$b' USING org.apache.pig.backend.hadoop.hbase.HBaseStorage(
    'f:l f:f f:d f:b f:s f:n g:*', '-loadKey -caster HBaseBinaryConverter')
    AS (k:int, l:int, f:float, d:double, b:boolean, s:chararray, n:long, m:map[]);
STORE numbers INTO '$out/binary';
