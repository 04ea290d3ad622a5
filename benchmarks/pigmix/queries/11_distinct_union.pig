-- Distinct values of two tables, one of them very wide.
views = LOAD '$data/page_views' AS (user:chararray, action:int, timespent:int, query_term:chararray,
    ip_addr:long, timestamp:long, revenue:double, page_info:map[], page_links:{(link:map[])});
wide = LOAD '$data/wide_rows';
viewers = DISTINCT (FOREACH views GENERATE user);
others = DISTINCT (FOREACH wide GENERATE (chararray)$0 AS user);
result = DISTINCT (UNION viewers, others);
STORE result INTO '$out/result';
