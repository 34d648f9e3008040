-- Name the players rated above 2000.
SELECT name FROM players WHERE rating > 2000;

-- Name the events with a prize of 300 or less.
SELECT name FROM events WHERE prize <= 300;

-- List the name and rating of players from Riga.
SELECT name, rating FROM players WHERE city = 'Riga';

-- How many games took fewer than 35 moves?
SELECT COUNT(*) FROM games WHERE moves < 35;

-- Give the minimum and maximum player rating.
SELECT MIN(rating), MAX(rating) FROM players;

-- Find the total prize of blitz events.
SELECT SUM(prize) FROM events WHERE format = 'blitz';

-- What is the average number of moves in games with the result 'win'?
SELECT AVG(moves) FROM games WHERE result = 'win';

-- List each event format once.
SELECT DISTINCT format FROM events;

-- Count the different cities of the players.
SELECT COUNT(DISTINCT city) FROM players;

-- List player names in alphabetical order.
SELECT name FROM players ORDER BY name ASC;

-- Name the 3 events with the biggest prize, biggest first.
SELECT name FROM events ORDER BY prize DESC LIMIT 3;

-- Show each city and its average rating.
SELECT city, AVG(rating) FROM players GROUP BY city;

-- List the formats with fewer than 3 events.
SELECT format FROM events GROUP BY format HAVING COUNT(*) < 3;

-- Count the players who have no title.
SELECT COUNT(*) FROM players WHERE title IS NULL;

-- Find the event names containing 'Open'.
SELECT name FROM events WHERE name LIKE '%Open%';

-- Give the ids of games of 30 to 51 moves.
SELECT id FROM games WHERE moves BETWEEN 30 AND 51;

-- Name the players from Riga who have a title.
SELECT name FROM players WHERE city = 'Riga' AND title IS NOT NULL;

-- Name the events in rapid format or with a prize of at least 750.
SELECT name FROM events WHERE format = 'rapid' OR prize >= 750;

-- For each game, show the player's name and the result.
SELECT name, result FROM games JOIN players ON player_id = players.id;

-- Give the ids of games in blitz events.
SELECT games.id FROM games JOIN events ON event_id = events.id WHERE format = 'blitz';

-- Show player names with game moves, keeping players without games.
SELECT name, moves FROM players LEFT JOIN games ON players.id = player_id;

-- Name the players rated higher than the average.
SELECT name FROM players WHERE rating > (SELECT AVG(rating) FROM players);

-- Name the events that have no games.
SELECT name FROM events WHERE id NOT IN (SELECT event_id FROM games);

-- List each game's id with the player's city.
SELECT games.id, city FROM games JOIN players ON player_id = players.id;
