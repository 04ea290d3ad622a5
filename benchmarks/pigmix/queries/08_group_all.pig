-- Totals.
views = LOAD '$data/page_views' AS (user:chararray, action:int, timespent:int, query_term:chararray,
    ip_addr:long, timestamp:long, revenue:double, page_info:map[], page_links:{(link:map[])});
spent = FOREACH views GENERATE timespent, revenue;
result = FOREACH (GROUP spent ALL) GENERATE SUM(spent.timespent), AVG(spent.revenue);
STORE result INTO '$out/result';
