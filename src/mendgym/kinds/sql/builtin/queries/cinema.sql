-- List the titles of films from after 2015.
SELECT title FROM films WHERE year > 2015;

-- Name the halls with no more than 80 seats.
SELECT name FROM halls WHERE seats <= 80;

-- Show the title and year of every comedy.
SELECT title, year FROM films WHERE genre = 'comedy';

-- Count the shows on Friday.
SELECT COUNT(*) FROM shows WHERE day = 'Friday';

-- What is the shortest film length?
SELECT MIN(length) FROM films;

-- Find the total seats of halls on floor 1.
SELECT SUM(seats) FROM halls WHERE floor = 1;

-- What is the top price of a Sunday show?
SELECT MAX(price) FROM shows WHERE day = 'Sunday';

-- On which different days are there shows?
SELECT DISTINCT day FROM shows;

-- How many distinct film genres are there?
SELECT COUNT(DISTINCT genre) FROM films;

-- List film titles from newest to oldest.
SELECT title FROM films ORDER BY year DESC;

-- Name the hall with the fewest seats.
SELECT name FROM halls ORDER BY seats ASC LIMIT 1;

-- Give each day and its lowest show price.
SELECT day, MIN(price) FROM shows GROUP BY day;

-- Which genres have an average length above 100?
SELECT genre FROM films GROUP BY genre HAVING AVG(length) > 100;

-- Show the title and award of films that have an award.
SELECT title, award FROM films WHERE award IS NOT NULL;

-- Find the film titles containing 'Blue'.
SELECT title FROM films WHERE title LIKE '%Blue%';

-- List the titles of films from 2010 through 2019.
SELECT title FROM films WHERE year BETWEEN 2010 AND 2019;

-- Name the halls on floor 1 with at least 120 seats.
SELECT name FROM halls WHERE floor = 1 AND seats >= 120;

-- Give the ids of shows on Sunday or priced under 8.
SELECT id FROM shows WHERE day = 'Sunday' OR price < 8;

-- For each show, give the film title and the day.
SELECT title, day FROM shows JOIN films ON film_id = films.id;

-- Give the ids of shows in the hall named Ruby.
SELECT shows.id FROM shows JOIN halls ON hall_id = halls.id WHERE name = 'Ruby';

-- List hall names with their show days, even for halls with no shows.
SELECT name, day FROM halls LEFT JOIN shows ON halls.id = hall_id;

-- List the titles of films of above-average length.
SELECT title FROM films WHERE length > (SELECT AVG(length) FROM films);

-- List the titles of films with a Monday show.
SELECT title FROM films WHERE id IN (SELECT film_id FROM shows WHERE day = 'Monday');

-- Find the average price of shows of drama films.
SELECT AVG(price) FROM shows JOIN films ON film_id = films.id WHERE genre = 'drama';
