-- Give the titles of books with at least 300 pages.
SELECT title FROM books WHERE pages >= 300;

-- Name the authors born before 1970.
SELECT name FROM authors WHERE born < 1970;

-- Show the title and pages of books whose genre is not crime.
SELECT title, pages FROM books WHERE genre != 'crime';

-- Count the loans of more than 21 days.
SELECT COUNT(*) FROM loans WHERE days > 21;

-- What is the sum of all fines?
SELECT SUM(fine) FROM loans;

-- Find the average pages of crime books.
SELECT AVG(pages) FROM books WHERE genre = 'crime';

-- What are the minimum and maximum days of a loan?
SELECT MIN(days), MAX(days) FROM loans;

-- Which countries do authors come from? List each once.
SELECT DISTINCT country FROM authors;

-- List the distinct readers with a loan of under 28 days.
SELECT DISTINCT reader FROM loans WHERE days < 28;

-- Sort the book titles alphabetically.
SELECT title FROM books ORDER BY title ASC;

-- What is the title of the book with the most pages?
SELECT title FROM books ORDER BY pages DESC LIMIT 1;

-- For each reader, show the reader and their total loan days.
SELECT reader, SUM(days) FROM loans GROUP BY reader;

-- List the genres with more than 2 books.
SELECT genre FROM books GROUP BY genre HAVING COUNT(*) > 2;

-- Name the authors who have a website.
SELECT name FROM authors WHERE website IS NOT NULL;

-- Which book titles begin with 'The'?
SELECT title FROM books WHERE title LIKE 'The%';

-- Name the authors born from 1970 to 1983.
SELECT name FROM authors WHERE born BETWEEN 1970 AND 1983;

-- Give the ids of Ivy's loans of more than 14 days.
SELECT id FROM loans WHERE reader = 'Ivy' AND days > 14;

-- List the titles of poetry or drama books.
SELECT title FROM books WHERE genre = 'poetry' OR genre = 'drama';

-- Show each book's title and its author's name.
SELECT title, name FROM books JOIN authors ON author_id = authors.id;

-- Give the ids of books by authors from Sweden.
SELECT books.id FROM books JOIN authors ON author_id = authors.id WHERE country = 'Sweden';

-- List each title with its readers, including books never loaned.
SELECT title, reader FROM books LEFT JOIN loans ON books.id = book_id;

-- Name the authors with the earliest birth year.
SELECT name FROM authors WHERE born = (SELECT MIN(born) FROM authors);

-- Give the titles of books that have been loaned.
SELECT title FROM books WHERE id IN (SELECT book_id FROM loans);

-- Show each loan's id and the genre of its book.
SELECT loans.id, genre FROM loans JOIN books ON book_id = books.id;
