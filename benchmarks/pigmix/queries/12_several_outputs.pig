-- One input, split three ways.
views = LOAD '$data/page_views' AS (user:chararray, action:int, timespent:int, query_term:chararray,
    ip_addr:long, timestamp:long, revenue:double, page_info:map[], page_links:{(link:map[])});
visits = FOREACH views GENERATE user, action, timespent, query_term, revenue;
SPLIT visits INTO known IF user IS NOT NULL, unknown IF user IS NULL;
SPLIT known INTO searched IF query_term IS NOT NULL, browsed IF query_term IS NULL;
largest = FOREACH (GROUP searched BY user) GENERATE group, MAX(searched.revenue);
time = FOREACH (GROUP unknown BY query_term) GENERATE group, SUM(unknown.timespent);
actions = FOREACH (GROUP browsed BY action) GENERATE group, COUNT(browsed);
STORE largest INTO '$out/largest';
STORE time INTO '$out/time';
STORE actions INTO '$out/actions';
